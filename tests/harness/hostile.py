"""A text that would be markup or a command in HTML, Markdown, a CI log or a terminal."""

HOSTILE = '</script><img src=x> `a` | *b* ::error::x %0A " \\ \x1b[31m\nnext'
