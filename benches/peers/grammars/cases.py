"""The regexes and grammars that are measured, each with valid texts."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

OWN_DIRECTORY = Path(__file__).parents[3] / "grammars"


class Case(NamedTuple):
    name: str
    syntax: Literal["regex", "gbnf", "lark"]
    source: str
    texts: list[str]


REGEXES = {
    "ticket": (r"[A-Z]{3}-[0-9]{4}", ["OPS-2041", "NET-0007"]),
    "date": (r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])", ["2024-02-29", "1999-12-31"]),
    "phone": (r"\(\d{3}\) \d{3}-\d{4}", ["(415) 555-0132", "(212) 555-0199"]),
    "IPv4": (
        r"((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(25[0-5]|2[0-4]\d|1?\d?\d)",
        ["192.0.2.17", "203.0.113.254"],
    ),
    "UUID": (
        r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}",
        ["3f2b8c1e-9d4a-4e7b-a6c5-0b1d2e3f4a5b"],
    ),
    "price": (r"\$\d{1,3}(,\d{3})*(\.\d{2})?", ["$1,249.99", "$12,000,000"]),
    "email": (r"[\w.+-]+@[a-z0-9-]+(\.[a-z]{2,})+", ["first.last+news@mail.example.com"]),
    "URL": (
        r"https?://[a-z0-9.-]+(:\d+)?(/[\w./%-]*)?(\?[\w=&-]+)?",
        ["https://www.example.org/docs/getting-started.html?lang=en&page=2"],
    ),
    "name": (r"[A-Z][a-z]+( [A-Z][a-z]+){1,2}", ["Ada Lovelace", "Johann Sebastian Bach"]),
    "slug": (r"[a-z0-9]{1,20}(-[a-z0-9]{1,20}){0,7}", ["how-to-bake-sourdough-bread-in-2025"]),
    "verdict": (
        r"(Yes|No), because [^\n]{10,200}\.",
        ["No, because the invoice was issued after the contract had ended, and it names no order."],
    ),
    "sentences": (
        r"([A-Z][^.!?\n]*[.!?] ?){1,3}",
        ["The parcel arrived late. Was the box damaged? Yes, but nothing inside was broken!"],
    ),
}

RECORD = {
    "name": "Harbour Hotel",
    "rating": 4.5,
    "open": True,
    "address": {"street": "12 Quay Road", "city": "Bergen", "note": 'ask for "the annex"'},
    "rooms": [{"type": "single", "price": 95}, {"type": "double", "price": 140.5, "view": None}],
    "review": "Quiet rooms, a generous breakfast and a short walk to the ferry terminal.",
}

LLAMA_CPP_TEXTS = {
    "arithmetic.gbnf": ["width*height+(price -discount )*12-x1/7= (total_cost +42)\n"],
    "c.gbnf": [
        (
            "int count(int limit){int total = 0;// add the squares\n"
            "for(int i = 0; i<limit; i = i+1){total = total+square(i, 2);}"
            "/* clamp the result */if(total>=1000){return 1000;}else{return total;}}"
        )
    ],
    "chess.gbnf": ["1. e4 e5\n2. Nf3 Nc6\n3. Bb5 a6\n4. Bxc6 dxc6\n5. O-O Bg4\n6. h3 Qxd2+\n"],
    "english.gbnf": [
        (
            "The committee met on 3 May and agreed, after a long debate, to postpone the vote.\n"
            'Nobody objected; the chair called it "a sensible compromise" (her words).'
        )
    ],
    "japanese.gbnf": ["今日は天気が良いので、公園でコーヒーを飲みました。 明日は東京へ行きます。"],
    "json.gbnf": [json.dumps(RECORD, indent=2)],
    "json_arr.gbnf": [f"[\n{json.dumps(RECORD)},\n{json.dumps(RECORD['rooms'])}]"],
    "list.gbnf": [
        (
            "- Buy flour, eggs and milk\n- Call the plumber about the kitchen tap\n"
            "- Book a table for Friday (four people)\n- Return the library books\n"
        )
    ],
}

OWN_TEXTS = {
    "arithmetic.gbnf": ["(12.5 + 3) * -2 ^ 4 - 1000 / (7 % 2)", "0.25*(18-(3+4))"],
    "csv.gbnf": [
        (
            "name,city,amount,note\nHarbour Hotel,Bergen,140.50,paid in full\n"
            '"Smith, Jones and Partners",Leeds,95,"said ""next week"""\n'
        )
    ],
    "select.lark": [
        (
            "SELECT c.name, COUNT(*) AS order_count, SUM(o.total) AS revenue FROM customers c "
            "LEFT JOIN orders o ON o.customer_id = c.id WHERE c.country IN ('Norway', 'Sweden') "
            "AND o.created_at >= '2024-01-01' GROUP BY c.name HAVING SUM(o.total) > 1000 "
            "ORDER BY revenue DESC LIMIT 10;"
        ),
        "select title from books\nwhere price < (select avg(price) from books) and not sold_out",
    ],
    "tool-call.lark": [
        (
            "Thought: I need the current timetable before I can answer.\n"
            'Action: search {"query": "ferry timetable Bergen to Stavanger", "limit": 5}'
        ),
        (
            "Thought: The first result is enough.\n"
            'Action: answer {"text": "The ferry leaves at 13:30 and takes about five hours."}'
        ),
    ],
}


def load_cases(llama_cpp: Path) -> list[Case]:
    """`llama_cpp` is the directory of llama.cpp's sources."""
    cases = [Case(name, "regex", regex, texts) for name, (regex, texts) in REGEXES.items()]
    for prefix, directory, texts_by_name in [
        ("llama.cpp's ", llama_cpp / "grammars", LLAMA_CPP_TEXTS),
        ("", OWN_DIRECTORY, OWN_TEXTS),
    ]:
        for name, texts in texts_by_name.items():
            source = (directory / name).read_text(encoding="utf-8")
            syntax: Literal["gbnf", "lark"] = "gbnf" if name.endswith(".gbnf") else "lark"
            cases.append(Case(prefix + name, syntax, source, texts))
    return cases
