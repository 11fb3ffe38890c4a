"""Each catalogue has every text that the code uses, in each language. `make texts` adds them."""

import re

import pytest

from scripts import texts


@pytest.fixture(scope="module")
def used():
    return texts.ids_by_folder()


def forms(message):
    return tuple(message) if isinstance(message, list | tuple) else (message,)


def placeholders(text):
    return set(re.findall(r"{(\w+)[^{}]*}", text))


@pytest.mark.parametrize("language", texts.TRANSLATED)
def test_a_catalogue_is_up_to_date_and_complete(used, language):
    for folder, ids in used.items():
        messages = [m for m in texts.read(folder / f"{language}.po") if m.id]
        keys = {(forms(m.id)[0], m.context) for m in messages}
        assert keys == {(id.forms[0], id.context) for id in ids}, f"{folder}: run `make texts`"
        assert [m.id for m in messages if m.fuzzy or not all(forms(m.string))] == []
        for message in messages:
            english, translated = forms(message.id), forms(message.string)
            assert placeholders(translated[-1]) == placeholders(english[-1]), message.id
            assert placeholders(translated[0]) <= placeholders(" ".join(english)), message.id
