"""From text and tables to reasoning graphs, for both heads.

`quantities` and `arithmetic` read numbers and calculations exactly. On them, `growth` builds the
paper's graph and `page_graph` a table's, for the selector. `reading` builds the judge's.
"""
