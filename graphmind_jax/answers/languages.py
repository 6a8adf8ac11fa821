"""How replies in other languages mark an answer, and head a new problem."""

import re
from typing import NamedTuple


class _Language(NamedTuple):
    answer: str  # Words for it, separated by bars.
    final: str  # What may follow the word, as in "respuesta final".
    copula: str
    problem: str


# Where 1.250 is a thousand and a quarter.
_GROUPS_BY_DOTS = (
    _Language("antwort|endantwort", " darauf| auf die frage", "ist|lautet", "Frage|Aufgabe"),
    _Language("respuesta", " final| correcta", "es|sería|será", "Pregunta|Problema|Ejercicio"),
    _Language("réponse|reponse", " finale| correcte", "est", "Problème|Exercice"),
    _Language("risposta", " finale| corretta", "è", "Domanda|Esercizio"),
    _Language("resposta", " final| correta", "é", "Pergunta|Questão"),
    _Language("antwoord", "", "is|luidt", "Vraag"),
    _Language("svaret|svar", "", "är|er", "Fråga|Spørgsmål|Spørsmål"),
    _Language("odpowiedź", "", "to|brzmi", "Pytanie|Zadanie"),
    _Language("cevap|yanıt", "", "", "Soru"),
    _Language("jawabannya|jawaban", " akhir", "adalah", "Pertanyaan|Soal"),
    _Language("đáp án|câu trả lời", "", "là", "Câu hỏi"),
    # A dash stands for the verb.
    _Language("ответ|відповідь", "", r"[-—–](?= )|равен|(?<= )(?=\d)", "Вопрос|Задача|Питання"),
)
_OTHERS = (
    _Language("jibu", " la mwisho", "ni", "Swali"),
    _Language("答案", "", "是|为|為", "问题|問題|题目|问|問"),
    _Language("答え|解答|回答|答", "", "は", "質問"),
    _Language("정답|답", "", "은", "질문|문제"),
    _Language("คำตอบ", "", "คือ", "โจทย์|คำถาม"),
    _Language("उत्तर", "", r"है|(?=-?\d)", "प्रश्न|सवाल"),
    _Language("উত্তর", "টি", "হলো|হল|হচ্ছে", "প্রশ্ন"),
    _Language("సమాధానం|జవాబు", "", r"(?=\d)", "ప్రశ్న"),
    _Language("الإجابة|الجواب", "", "هي|هو", "سؤال|السؤال"),
)
_ALL = (*_GROUPS_BY_DOTS, *_OTHERS)


def _marker(language: _Language) -> str:
    # Where words are not spaced, or take endings, nothing shows where the verb ends.
    edge = r"\b" if language in _GROUPS_BY_DOTS or language.answer.isascii() else ""
    copula = rf"| ?(?:{language.copula})" if language.copula else r"| (?=-?\d)"
    ending = r"(?![^\W\d])" if edge else ""
    return rf"{edge}(?:{language.answer})(?:{language.final})?\*{{0,2}}(?: ?[:：]{copula}{ending})"


ANSWER = "|".join(each.answer for each in _ALL)
SOLUTION = f"{ANSWER}|lösung|solución|soluzione|solução|решение|解"
CHECK = "probe|überprüf|comprob|v[eé]rifi|prova|провер|验证|检验|検算|確認"
PROBLEM = "|".join(each.problem for each in _ALL)
MARKER = (
    f"(?=(?:{ANSWER}))"
    f"(?:(?P<dotted>{'|'.join(map(_marker, _GROUPS_BY_DOTS))})|{'|'.join(map(_marker, _OTHERS))})"
)
INITIALS = "".join(sorted({word[0] for word in ANSWER.split("|")}))
_DOTTED = re.compile(r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3})(?![.,]?\d)")


def undotted(statement: str) -> str:
    """What follows a marker of the group `dotted`, with 1.250 as 1250."""
    return _DOTTED.sub(r"\1\2", statement)
