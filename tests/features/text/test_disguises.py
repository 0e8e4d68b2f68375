import pytest
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("i\u200bd\u200di\u00ado\ufefft", "idiot"),
        ("i̸d̷i̶o̵t̴ ídíöt", "idiot idiot"),
        ("ｉｄｉｏｔ 𝐢𝐝𝐢𝐨𝐭 ⓘⓓⓘⓞⓣ ɪᴅɪᴏᴛ", "idiot idiot idiot idiot"),
        ("іdіоt mοrοn", "idiot moron"),
        ("1d10t 5tup1d ki11 1oser", "idiot stupid kill loser"),
        ("1d10t 1s 4 m0r0n", "idiot is a moron"),
        ("a$$hole sh!t sh!t! @ss", "asshole shit shit ! ass"),
        ("f*ck f**k f***", "fuck fuck fuck"),
        ("you i d i o t", "you idiot"),
        ("i.d.i.o.t m-o-r-o-n s_h_i_t", "idiot moron shit"),
        ("y o u a r e a n i d i o t", "you are an idiot"),
        ("i t  i s  s h i t", "it is shit"),
        ("stuuuupid iiidiooottt offfff goooood", "stupid idiot off good"),
        ("stuipd idiiot", "stupid idiot"),
        ("youstupididiot", "you stupid idiot"),
        ("idiot123 stupidпривет", "idiot stupid"),
    ],
)
def test_a_disguise_is_undone(spelt, text, plain):
    assert spelt(text) == plain


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Dickson", "dickson"),
        ("Scunthorpe shiitake assistant", "scunthorpe shiitake assistant"),
        ("is 4 1 5", "is <number> <number> <number>"),
        ("$10 @lex", "<number> <user>"),
        ("so i a", "so i a"),
        ("hi!", "hi !"),
        ("kkk", "kkk"),
    ],
)
def test_ordinary_text_is_left_alone(spelt, text, tokens):
    assert spelt(text) == tokens


@given(st.sampled_from(["idiot", "stupid", "moron", "vermin", "loser"]), st.data())
def test_disguises_may_be_mixed_letter_by_letter(spelt, word, data):
    stand_ins = {"i": "1і", "o": "0оο", "e": "3е", "s": "5ѕ", "p": "р"}
    disguised = word[0]
    for letter in word[1:]:
        forms = [letter, letter.upper(), letter * 4, *stand_ins.get(letter, "")]
        disguised += data.draw(st.sampled_from(["", "\u200b"])) + data.draw(st.sampled_from(forms))
    assert spelt(f"you {disguised}.") == f"you {word} ."
