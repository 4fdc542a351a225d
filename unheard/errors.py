"""The errors that a user is meant to see."""


class InputError(ValueError):
    """A mistake the user can mend. The message names the place, the cause and the remedy.

    It ends up in logs, so it never quotes the text of a chat.
    """


class EmptyFileError(InputError):
    """A file without rows, which is no mistake when a quiet night's export lands in a folder."""


class DamagedFileError(InputError):
    """A file of the workspace's own that is cut short, corrupt or gone."""


def damaged(file: object, what_repair_does: str) -> DamagedFileError:
    return DamagedFileError(
        f"{file} is damaged or missing. Put the workspace back from a backup, or run "
        f"`unheard repair`, which {what_repair_does}."
    )
