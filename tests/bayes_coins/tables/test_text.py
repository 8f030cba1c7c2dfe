"""Text files as programs and people save them: delimiters, headers, quotes and sequences."""

import numpy as np
import pytest

import bayes_coins as bc
from bayes_coins.tables import splitting
from tests.bayes_coins.tables.clean import assert_is_clean
from tests.conftest import HEADS, TWO_COINS_CSV

SEQUENCES = ["HTTTHHTHTH", "HHHHTHHHHH", "HTHHHHHTHH", "HTHTTTHHTT", "THHHTHHHTH"]


def rows(header, template):
    """Write the two-coin rounds in a form: {h} is the heads, {t} the tails and {i} the row."""
    lines = [template.format(h=heads, t=10 - heads, i=row) for row, heads in enumerate(HEADS)]
    return "\n".join([header, *lines]) + "\n"


SAME_AS_CLEAN = {
    "semicolons": TWO_COINS_CSV.replace(",", ";"),
    "tabs": TWO_COINS_CSV.replace(",", "\t"),
    "byte-order mark": "\ufeff" + TWO_COINS_CSV,
    "marked and quoted": "\ufeff" + rows('"heads","tosses"', '"{h}","10"'),
    "Windows line ends": TWO_COINS_CSV.replace("\n", "\r\n"),
    "old Mac line ends": TWO_COINS_CSV.replace("\n", "\r"),
    "no last line end": TWO_COINS_CSV.strip(),
    "empty rows": "\n" + TWO_COINS_CSV.replace("9,10\n", "\n9,10\n,\n  \n") + "\n\n",
    "header case and spaces": rows(" Heads , TOSSES\xa0", " {h} , 10 "),
    "title": "Batch 7, January\n\n" + TWO_COINS_CSV,
    "Excel's separator line": "sep=;\n" + TWO_COINS_CSV.replace(",", ";"),
    "decimals": rows("heads,tosses", "{h}.0,1e1"),
    "decimal commas": rows("heads;tosses", "{h},0;10,00"),
    "other names": rows("successes,failures", "{h},{t}"),
    "redundant": rows("heads,tails,trials", "{h},{t},10"),
    "extra columns": rows(",note,heads,tosses,", '{i},"a, ""b""\nc",{h},10,'),
    "space before a quote": rows("note, heads, tosses", 'x, "{h}", 10'),
    "inch marks": rows("note,heads,tosses", '5" pipe,{h},10'),
    "short rows": rows("heads,tosses,note", "{h},10"),
    "trailing commas": rows("heads,tosses", "{h},10,,"),
    "sequences": "\n".join(SEQUENCES),
    "spaced lower case": "\n\n".join(" ".join(s.lower()) for s in SEQUENCES),
    "ones and zeros": "\n".join(SEQUENCES).replace("H", "1").replace("T", "0"),
    "sequence column": "id,Sequence\n" + "".join(f"{i},{s}\n" for i, s in enumerate(SEQUENCES)),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_files_as_people_save_them(table, form):
    assert_is_clean(bc.read_rounds(table(SAME_AS_CLEAN[form])))


@pytest.mark.parametrize(
    "contents",
    [
        TWO_COINS_CSV.replace(",", "|"),
        TWO_COINS_CSV.replace(",", "    "),
        '"heads" "tosses"\n' + "".join(f'"{i}" {h} 10\n' for i, h in enumerate(HEADS)),
        "heads\ttosses\n" + "".join(f"{i}\t{h}\t10\n" for i, h in enumerate(HEADS)),
    ],
)
def test_pipes_spaces_and_the_row_names_of_r(table, contents):
    assert_is_clean(bc.read_rounds(table(contents)))


def test_a_file_without_a_header_keeps_its_first_row(table):
    path = table("".join(f"chr1\t{h}\t10\n" for h in HEADS))
    for options in ({}, {"heads": "5", "tosses": "10"}):
        with pytest.raises(bc.InputError, match="no_header="):
            bc.read_rounds(path, **options)
    assert_is_clean(bc.read_rounds(path, no_header=True, heads="c2", tosses="c3"))


def test_lines_are_right_across_blocks(table, monkeypatch):
    monkeypatch.setattr(splitting, "_CHARACTERS_IN_A_BLOCK", 37)
    rng = np.random.default_rng(0)
    forms = ["1,5,x,a\n", '2,5,"two\nlines",b\n', "\n", "3,5\n", '4,5,"q",c\n', '5,5,y,"end\n"\n']
    chosen = [forms[i] for i in rng.choice(len(forms), 600, p=[0.7, 0.05, 0.05, 0.05, 0.1, 0.05])]
    rounds = bc.read_rounds(table("heads,tosses,note,more\n" + "".join(chosen)))
    starts = 2 + np.cumsum([0] + [form.count("\n") for form in chosen])
    expected = [
        (int(form[0]), line) for form, line in zip(chosen, starts, strict=False) if form != "\n"
    ]
    assert list(zip(rounds.heads, rounds.source.lines, strict=True)) == expected
