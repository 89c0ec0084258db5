"""Removing credentials from addresses, settings and messages."""

import re
from os import PathLike
from typing import Any

REDACTED = "[redacted]"

_IS_URL = re.compile(r"\s*(?:\w+::)*[A-Za-z][\w+.-]*://")
# People paste passwords without percent-encoding them, so one may hold any character.
_USER_AND_PASSWORD = r"""
    [^/\s:\[]* : (?!\d+/)           # a user, and not a host with its port
    (?:(?!://).)*? @
    (?![^/?\#\n]*@)                 # a later @ before the path is still in the password,
    (?![^./:\s?\#]*[/?\#]\S*@)      # as is one after a name that is unlikely to be a host
"""
_LOGIN_IN_URL = re.compile(rf"(?<=://)(?:{_USER_AND_PASSWORD}|[^/?\#]*@)", re.X | re.S)
_LOGIN_IN_TEXT = re.compile(rf"(?<=://)(?:{_USER_AND_PASSWORD}|[^/?\#\s]*@)", re.X)
_BARE_LOGIN = re.compile(
    r"""(?<=['"])[^\s/'"(:]+:[^/'"\n]*@(?!sha256:)|(?<![^\s/'"(:])[^\s/'"(:]+:[^\s/'"]*@(?!sha256:)"""
)
_QUERY_IN_TEXT = re.compile(r"""(?:(://[^\s?]*)\?|\?[\w.%-]+=)\S*[^\s'":,.)]""")

_SECRET = (
    r"token|secret|pass(?:word|wd|phrase)|(?<![a-z])pwd|authorization|auth[_-]?string"
    r"|(?:api|access|account|private|secret)[_-]?key(?:[_-]?id)?"
)
_SECRET_SETTING = re.compile(rf"(?:{_SECRET})$", re.I)
_SECRET_VARIABLE = re.compile(rf"(?:{_SECRET}|(?<![a-z])(?:key|pass))(?:_id)?$", re.I)
# gcsfs takes the name of a way to log in, in place of a token.
_SECRET_ASSIGNMENT = re.compile(
    rf"""(?:{_SECRET}|signature|(?<![a-z])(?:key|sig))\\?["']?\s*[:=]\s*+"""
    r"""(?!["']?(?:anon|cache|cloud|google_default|null)\b)|PRIVATE KEY-----|\bBearer\s""",
    re.I,
)
_SIGNING = (
    rf"[\w.-]*(?:{_SECRET}|signature|credential)|sig|auth|expires|policy|key-pair-id"
    r"|googleaccessid|x-(?:amz|goog)-[\w-]+"
)
_AZURE_SIGNING = r"s(?:[veptrsi]|pr|rt|dd|k[a-z]+)"


def redact(location: str | PathLike[str]) -> str:
    """Return a path or URL as it may be shown or stored: without its login and query.

    Parameters
    ----------
    location
        One complete address, which may hold spaces. For a sentence, use `conceal`.
    """
    return re.sub(r"(://[^?]*)\?.*", r"\1", strip_credentials(str(location)), flags=re.S)


def strip_credentials(url: str) -> str:
    """Return a URL without its login and signature, but with the rest of its query.

    The result is the same after a signature is renewed, and differs if the query selects other
    data. A parameter with an unusual name may still be a secret, so hash the result before you
    store it.

    Parameters
    ----------
    url
        A path or URL.
    """
    if "://" not in url:
        return url
    url = _LOGIN_IN_URL.sub("", url)
    names = _SIGNING + f"|{_AZURE_SIGNING}" * bool(re.search(r"[?&]sig=", url))
    signing = re.compile(rf"(?:{names})=", re.I)
    address, *parameters = re.split(r"([?&#])", url)
    pairs = zip(parameters[::2], parameters[1::2], strict=True)
    kept = "".join(mark + text for mark, text in pairs if not signing.match(text))
    lost_question_mark = "?" in url and kept.startswith("&") and "?" not in kept
    return address + ("?" + kept[1:] if lost_question_mark else kept)


def without_password(url: str) -> str:
    """Return a URL with its user and query, to be hashed: a short password could be guessed.

    Parameters
    ----------
    url
        A path or URL.
    """
    return _LOGIN_IN_URL.sub(lambda login: re.sub(":.*", "@", login[0], flags=re.S), url)


def conceal(message: str) -> str:
    """Remove the login and query of every address in a text, even one without its scheme.

    Parameters
    ----------
    message
        An error, a log line or a traceback.
    """
    anonymous = _BARE_LOGIN.sub("", _LOGIN_IN_TEXT.sub("", message))
    return _QUERY_IN_TEXT.sub(lambda found: found[1] or "", anonymous)


def redact_credit(text: str) -> str:
    """Remove credentials from a licence or citation, whose links may need their queries.

    Parameters
    ----------
    text
        The licence or citation.
    """
    return re.sub(r"\S+", lambda word: strip_credentials(word[0]), text)


def redact_settings(node: Any, name: str = "", *, keep_queries: bool = False) -> Any:
    """Return a copy of JSON-like settings without their credentials.

    Parameters
    ----------
    node
        Dictionaries, lists and plain values.
    name
        The name of the setting that `node` is. A text under a name such as `token` is replaced.
    keep_queries
        Treat URLs as `strip_credentials` does. The result is then for hashing only.
    """
    if isinstance(node, dict):
        return {
            redact_settings(key, keep_queries=keep_queries): redact_settings(
                value, str(key), keep_queries=keep_queries
            )
            for key, value in node.items()
        }
    if isinstance(node, list | tuple):
        return [redact_settings(value, name, keep_queries=keep_queries) for value in node]
    if not isinstance(node, str):
        return node
    if node and _SECRET_SETTING.search(name):
        return REDACTED
    if node.startswith("/") or not ("@" in node or "?" in node or "#" in node):
        return node
    if name in ("licence", "citation"):
        return redact_credit(node)
    if _IS_URL.match(node):
        return strip_credentials(node) if keep_queries else redact(node)
    return redact_credit(node) if keep_queries else conceal(node)


def is_credential(name: str, value: str) -> bool:
    """Whether an environment variable is named as a credential, or holds one in any form.

    Parameters
    ----------
    name, value
        The variable.
    """
    return bool(
        _SECRET_VARIABLE.search(name) or _SECRET_ASSIGNMENT.search(value) or conceal(value) != value
    )
