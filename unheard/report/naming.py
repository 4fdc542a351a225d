"""What groups of chats are called in the report."""

from unheard.report.formats import shortened

_SIGNS = {
    "handed_over": "the chat was handed over",
    "waited_long": "the customer waited two minutes or more",
    "repeated_self": "the customer had to repeat themselves",
    "left_unanswered": "the customer's last message got no reply",
    "returned_in_7_days": "the customer was back within seven days",
}
_REPLIED_BY = {
    "bot": "a bot alone",
    "person": "people alone",
    "both": "a bot and a person",
    "bot or both": "a bot",
    "nobody": "nobody",
}


def attribute_name(attribute: str) -> str:
    return {"replied_by": "who replied"}.get(attribute, attribute.replace("_", " "))


def value_name(attribute: str, value: str) -> str:
    return sentence_case(_REPLIED_BY.get(value, value)) if attribute == "replied_by" else value


def group_name(attribute: str, value: str) -> str:
    """Such as team “Maple”, to stand within a sentence."""
    if attribute == "replied_by":
        return f"chats answered by {_REPLIED_BY.get(value, value)}"
    return f"{attribute_name(attribute)} “{shortened(value, 80)}”"


def reason_name(attribute: str, value: str) -> str:
    return sentence_case(_SIGNS.get(attribute) or group_name(attribute, value))


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
