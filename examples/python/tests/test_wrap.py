from wordwrap import wrap


def test_a_line_is_filled_to_its_width():
    assert wrap("one two three", 7) == ["one two", "three"]


def test_a_long_word_stays_whole():
    assert wrap("a reproducible build", 5) == ["a", "reproducible", "build"]
