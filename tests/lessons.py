"""A studio whose scripted model finds lessons."""

from datetime import UTC, datetime, timedelta

from dreams import CONFIRM, Studio
from histories import Claude

LINT = "Run the linter before every commit."
FIRST, AGAIN = ("s1:0", "run the linter before you commit"), ("s2:0", "you forgot the linter again")

# Proposes the lesson with those of its quotes that the prompt shows on a line of their own.
READING = f"""
import re
found = re.findall(r"(?m)^(\\S+:\\d+) ({FIRST[1]}|{AGAIN[1]})$", prompt)
evidence = [dict(turn=turn, quote=quote) for turn, quote in found]
script[role] = [dict(lessons=[dict(title="Lint first", text="{LINT}", evidence=evidence)] if found else [])]
"""


def lesson(*cited, text=LINT, title="Lint first", **fields):
    evidence = [{"turn": turn, "quote": quote} for turn, quote in cited or (FIRST, AGAIN)]
    return {"title": title, "text": text, "evidence": evidence, **fields}


class Pupil(Studio):
    def __init__(self, hippo, **settings):
        super().__init__(hippo, **settings)
        self.replies()

    def configure(self, **settings):
        """None leaves a setting at its default."""
        given = {"model_command": self.command, "encoder": "", "token_encoding": "", **settings}
        self.hippo.configure(**{key: value for key, value in given.items() if value is not None})

    def session(self, name="s1", days_ago=1, file=None, **options):
        start = (datetime.now(UTC) - timedelta(days=days_ago)).replace(tzinfo=None)
        return Claude(self.hippo, name, start=start.isoformat(), name=file, **options)

    def refusal(self, feedback):
        return (
            "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file "
            f"edit, the new_string was NOT written to the file). To tell you how to proceed, the user said:\n{feedback}"
        )

    def asked_twice(self):
        self.session(days_ago=9).user(FIRST[1])
        self.session("s2", days_ago=5).user(AGAIN[1])

    def replies(self, *lessons, review=(CONFIRM,)):
        self.script(propose=[{"lessons": lessons}], review=review)

    def replies_by_reading(self):
        self.script(before={"propose": READING})

    def learn(self, *args):
        return self.hippo.json("learn", *args)

    def proposed(self, **fields):
        """Brings one lesson to review, and returns its id."""
        self.asked_twice()
        self.replies(lesson(**fields))
        self.learn()
        (item,) = self.pending()
        return item["id"]
