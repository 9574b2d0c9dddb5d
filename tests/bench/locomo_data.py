"""LoCoMo (Maharana et al., 2024) as Claude Code transcripts. Its authors made the questions and evidence labels."""

import json
import re
import uuid
from datetime import datetime, timedelta


def conversations(folder):
    """Each conversation's name and data, from one file each or from the published list of all ten."""
    for path in sorted(folder.glob("*.json")):
        data = json.loads(path.read_text(encoding="utf-8"))
        for at, item in enumerate(data if isinstance(data, list) else [data]):
            yield f"{path.stem}-{at}", {**item, **item.get("conversation", {})}


def write_transcripts(data, folder):
    """One transcript a session. Returns each dialogue id's session and ordinal."""
    folder.mkdir(parents=True, exist_ok=True)
    addresses = {}
    for session in (key for key in data if re.fullmatch(r"session_\d+", key)):
        start = datetime.strptime(data[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        with (folder / f"{session}.jsonl").open("w") as file:
            for ordinal, turn in enumerate(data[session]):
                role = "user" if turn["speaker"] == data["speaker_a"] else "assistant"
                photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                record = {
                    "type": role,
                    "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{session} {ordinal}")),
                    "sessionId": session,
                    "timestamp": f"{(start + timedelta(seconds=ordinal)).isoformat()}Z",
                    "cwd": "/srv/locomo",
                    "message": {"role": role, "content": f"{turn['speaker']}: {turn['text']}{photo}"},
                }
                print(json.dumps(record), file=file)
                addresses[turn["dia_id"]] = (session, ordinal)
    return addresses


def questions(data, addresses):
    """Those of categories 1 to 4 that name at least one existing turn, with their evidence."""
    for item in data["qa"]:
        named = re.findall(r"D\d+:\d+", " ".join(item.get("evidence", [])))
        evidence = {addresses[name] for name in named if name in addresses}
        if item.get("category") in (1, 2, 3, 4) and evidence:
            yield item["question"], evidence
