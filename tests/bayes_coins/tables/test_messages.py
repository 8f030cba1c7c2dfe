"""Tables that are refused, and what the message says of each."""

import pytest

import bayes_coins as bc
from tests.conftest import TWO_COINS_CSV


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "table is empty"),
        ("heads,tosses\n", "no rounds"),
        ("k,n\n5,10\n", "among 'k', 'n'; name it with heads="),
        ("heads,n\n5,10\n", "among 'heads', 'n'; name it with tosses="),
        ("1,1\n0,1\n", "no header.*no_header="),
        ("heads,Heads,tosses\n1,2,3\n", "2 columns are called"),
        ("4,10\nheads,tosses\n5,10\n", "above the header"),
        ("title\n\nheads,tosses\n\n5,10\nx,10\n-1,2.5\n", r"line 6, column 'heads' is 'x'.*2 more"),
        ('heads,tosses,note\n5,10,"a\nb"\n11,10,\n', "line 4, column 'heads' is '11' but"),
        ("heads,tosses\n5,\n", "line 2, column 'tosses' is empty.*skip_missing="),
        ("heads,tosses\n0x5,10\n", "'0x5'"),
        ("heads,tosses\n5,99999999999999999999999\n", "limit is 1,000,000,000"),
        ("heads;tosses\n1;2.000\n", "'2.000'; the mark could be"),
        ("heads\ttosses\n1\t2,000\n", "'2,000'; the mark could be"),
        ("heads,tosses\n5,1,000\n", "line 2, there are 3 cells"),
        ("heads,tails,tosses\n5,5,10\n5,4,10\n", "line 3.*do not agree"),
        ("heads,sequence\n2,HTT\n", "do not agree"),
        ('heads,tosses,note\n5,10,"open\n6,10,x\n', "line 2, a quotation mark"),
        ("HTH\nHXT\nHHT\n", "line 2, column 'sequence' is 'HXT'"),
        ("id,heads,tosses\na,1,5\nb,2,5\nTotal,3,10\n", "line 4.*totals row"),
        ("id,heads,tosses\na,1,5\nb,2,5\n,3,10\n", "line 4.*totals row"),
        ("id,heads,tosses,count\na,1,5,2\nb,2,5,3\nSum,8,25,5\n", "totals row"),
        ("heads,tosses,coin\n1,5,a\n2,5,A\n", "differ only by case"),
        ("heads,tosses,coin\n1,5,é\n".encode("cp1252"), "not UTF-8.*encoding="),
        (TWO_COINS_CSV.encode("utf-16"), "not UTF-8.*encoding="),
        (TWO_COINS_CSV.encode("utf-16-le"), "not UTF-8.*encoding="),
    ],
)
def test_doubtful_files_get_a_message(table, contents, message):
    with pytest.raises(ValueError, match=message):
        bc.read_rounds(table(contents))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("1 10\n0 10\n1 11\n", "no_header="),
        ("id,heads,tosses\na,1,4\n#b,2,4\nc,3,4\nd,3,4\n", "line 3.*commented out"),
        ("##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t5\n", "VCF.*bcftools query"),
        ("gene\talt\tnotes\nx\t3\t" + "a," * 40 + "\n", "'gene', 'alt', 'notes'"),
        ("heads,tosses\n33.3,12\n", "percent="),
    ],
)
def test_files_that_get_advice(table, contents, message):
    with pytest.raises(bc.InputError, match=message):
        bc.read_rounds(table(contents))
