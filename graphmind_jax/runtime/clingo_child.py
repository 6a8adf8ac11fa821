"""The child of `clingo.run_program`: a program on stdin, its answer sets as JSON on stdout."""

import json
import operator
import re
import sys
from fractions import Fraction

import clingo
from clingo import ast

_MAX_MODELS = 16
_MAX_ATOMS = 1000
# A string or a comment, or else a number that is no 32-bit integer.
_LITERAL = re.compile(r'"(?:[^"\\\n]|\\.)*"|%.*|(?<![\w.])(?P<number>\d+\.\d+|\d{10,})')
_STRAY = re.compile(r'(?P<string>"(?:[^"\\\n]|\\["\\n])*")|[^\x00-\x7f]')
_ARITHMETIC = {
    ast.BinaryOperator.Plus: operator.add,
    ast.BinaryOperator.Minus: operator.sub,
    ast.BinaryOperator.Multiplication: operator.mul,
    ast.BinaryOperator.Division: operator.truediv,
    ast.BinaryOperator.Modulo: operator.mod,
    ast.BinaryOperator.Power: operator.pow,
}
_EQUALITIES = (ast.ComparisonOperator.Equal, ast.ComparisonOperator.NotEqual)
_PROSE = re.compile(r'"[^"]*"|%.*|#(?!test)\w+')
# What clingo calls only a syntax error, by how the line looks without its strings.
_SLIPS = (
    (r"#|//", "a comment or a test starts with %"),
    (r"\b[A-Z]\w*\(|(?:^|:-|\bnot) *[A-Z]\w* *(?:[,.]|:-)", "write names in lower case"),
    (r"\b\d+_|^\d+ *=", "a name starts with a letter, as in cost_2019"),
    (r"\bnot *\(", '"not" takes one atom, with no brackets'),
    (r"\bor\b|\|\|", 'for "or", write two rules'),
    (r"\band\b|&&", 'for "and", write a comma'),
    (r"`", "outside quotes, write only ASCII"),
    (r"\[", "there are no lists, so write one fact for each item"),
    (r"\$|\d,\d{3}\b", "a number has no unit or comma"),
    (r"\b(?!not\b)\w+ +\w", "join the words of a name with _"),
)


class _Fractions:
    """What a rewritten program calls. A value that is no 32-bit integer is `number("7/2")`."""

    def number(self, text: clingo.Symbol) -> clingo.Symbol:
        return _symbol(Fraction(text.string))

    def calculate(
        self, kind: clingo.Symbol, left: clingo.Symbol, right: clingo.Symbol
    ) -> clingo.Symbol:
        found = _ARITHMETIC[ast.BinaryOperator(kind.number)](_value(left), _value(right))
        return _symbol(Fraction(found))

    def absolute(self, value: clingo.Symbol) -> clingo.Symbol:
        return _symbol(abs(_value(value)))

    def negated(self, value: clingo.Symbol) -> clingo.Symbol:
        return _symbol(-_value(value))

    def order(self, left: clingo.Symbol, right: clingo.Symbol) -> clingo.Symbol:
        """Names keep clingo's order. It puts any name above any number, which hides a slip."""
        if not (_is_number(left) or _is_number(right)):
            return clingo.Number((left > right) - (left < right))
        gap = _value(left) - _value(right)
        return clingo.Number((gap > 0) - (gap < 0))


class _Exact(ast.Transformer):
    """Rewrites arithmetic as calls of `_Fractions`."""

    def visit_BinaryOperation(self, node: ast.AST) -> ast.AST:
        if (kind := ast.BinaryOperator(node.operator_type)) not in _ARITHMETIC:
            raise ValueError("bitwise operators are not allowed; a power is written with **")
        named = ast.SymbolicTerm(node.location, clingo.Number(kind.value))
        return _call("calculate", named, self(node.left), self(node.right))

    def visit_UnaryOperation(self, node: ast.AST) -> ast.AST:
        is_absolute = node.operator_type == ast.UnaryOperator.Absolute
        return _call("absolute" if is_absolute else "negated", self(node.argument))

    def visit_SymbolicAtom(self, node: ast.AST) -> ast.AST:
        """The minus of `-p(X)` negates an atom, not a number."""
        if node.symbol.ast_type is ast.ASTType.UnaryOperation:
            return node.update(symbol=node.symbol.update(argument=self(node.symbol.argument)))
        return node.update(symbol=self(node.symbol))

    def visit_Comparison(self, node: ast.AST) -> ast.AST:
        """Equal values have one symbol, so only an order needs a call."""
        node = node.update(**self.visit_children(node))
        if all(ast.ComparisonOperator(each.comparison) in _EQUALITIES for each in node.guards):
            return node
        if len(node.guards) > 1:
            raise ValueError("write A < B < C as two comparisons")
        (guard,), zero = node.guards, ast.SymbolicTerm(node.term.location, clingo.Number(0))
        return ast.Comparison(_call("order", node.term, guard.term), [guard.update(term=zero)])


def _call(name: str, *arguments: ast.AST) -> ast.AST:
    return ast.Function(arguments[0].location, name, arguments, external=1)


def _symbol(value: Fraction) -> clingo.Symbol:
    if value.denominator == 1 and abs(value) < 2**31:
        return clingo.Number(int(value))
    return clingo.Function("number", [clingo.String(str(value))])


def _is_number(symbol: clingo.Symbol) -> bool:
    return symbol.type is clingo.SymbolType.Number or symbol.match("number", 1)


def _value(symbol: clingo.Symbol) -> Fraction:
    if not _is_number(symbol):
        raise ValueError(f"{symbol} is not a number: define it with #const")
    return Fraction(symbol.arguments[0].string if symbol.match("number", 1) else symbol.number)


def _limit(seconds: int, memory_bytes: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if sys.platform == "linux":  # macOS does not enforce this one.
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))


def _solve(program: str) -> dict[str, object]:
    messages: list[str] = []

    def log(_: object, message: str) -> None:
        messages.append(message)

    program = _LITERAL.sub(lambda m: f'@number("{m[0]}")' if m["number"] else m[0], program)
    control = clingo.Control([str(_MAX_MODELS), "--project", "--warn=none"], logger=log)
    try:
        with ast.ProgramBuilder(control) as builder:
            rewrite = _Exact()
            ast.parse_string(program, lambda node: builder.add(rewrite(node)), logger=log)
        control.ground([("base", [])], _Fractions())
        with control.solve(yield_=True) as models:
            shown = [sorted(map(str, each.symbols(shown=True)))[:_MAX_ATOMS] for each in models]
    except ZeroDivisionError:
        return {"models": [], "error": "it divides by zero"}
    except (RuntimeError, ValueError, TypeError, OverflowError) as error:
        return {"models": [], "error": _explained(messages[0], program) if messages else str(error)}
    return {"models": shown, "error": ""}


def _explained(message: str, program: str) -> str:
    """With the line itself, which a model cannot find by its number, and without clingo's form."""
    place = re.match(r"<string>:(\d+)\S* ", message)
    lines = re.sub(r'@number\("([\d.]+)"\)', r"\1", program).splitlines()
    lines = lines[: int(place[1])] if place else []
    if unsafe := re.findall(r"'(\w+)' is unsafe", message):
        message = f"no atom of the rule's body gives a value to {', '.join(unsafe)}"
    reason = " ".join(re.sub(r"<string>:\S* (error: )?", "", message).split())[:200]
    if lines and re.search("syntax error|lexer error", reason):
        code = [_PROSE.sub("", line).strip() for line in lines]
        earlier = [k for k, line in enumerate(code[:-1]) if line]
        if earlier and _lacks_full_stop(code[earlier[-1]]):  # clingo blames the next line.
            return f"a statement ends with a full stop, in: {lines[earlier[-1]][:200]}"
        reason = next((advice for slip, advice in _SLIPS if re.search(slip, code[-1])), reason)
    return reason + "".join(f", in: {line[:200]}" for line in lines[-1:])


def _lacks_full_stop(code: str) -> bool:
    return code.count("(") == code.count(")") and bool(re.search(r"[\w)=]$", code))


if __name__ == "__main__":
    _limit(int(sys.argv[1]), int(sys.argv[2]))
    # clingo quotes a stray byte in its message, and cannot decode half a character.
    text = _STRAY.sub(lambda m: m["string"] or "`", sys.stdin.buffer.read().decode())
    print(json.dumps(_solve(text)))
