"""How the program tells the wikis who is asking."""

from dataclasses import replace

import pytest

TOKEN = {"DYK_ACCESS_TOKEN": "a-token-for-tests"}


def start_session(honest):
    answer = honest()
    return replace(
        answer, headers=answer.headers | {"Set-Cookie": "sessionJwt=abc; Domain=.wikipedia.org; Path=/; Secure"}
    )


@pytest.mark.parametrize(("env", "cookie"), [(TOKEN, "sessionJwt=abc"), ({}, None)])
def test_only_a_token_keeps_its_session_cookie_and_on_every_wiki(program, fake, env, cookie):
    fake.script(start_session, times=1)
    program.run("fetch", "--wiki", "enwiki,dewiki", env=env)
    assert {request.headers.get("cookie") for request in fake.requests[1:]} == {cookie}


def test_a_contact_may_have_any_letters(program, fake):
    program.fetch("bgwiki", "--contact", "Jörg <j@example.org>")
    assert "(J%C3%B6rg <j@example.org>)" in fake.requests[0].headers["user-agent"]
