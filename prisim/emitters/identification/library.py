"""A folder of enrolled emitters.

Each enrolment is one new file, which appears whole and is never rewritten. Writers therefore need
no lock, on a disk or on S3. Files are named by their content, never after an emitter.
"""

import hashlib
import json
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import Field

from prisim.emitters.identification.signature import Signature
from prisim.errors import InputError, unknown_name
from prisim.pulses.sequences import UNKNOWN
from prisim.spec import Spec
from prisim.storage.location import Location, Within
from prisim.storage.versions import read_versioned, write_versioned

FORMAT = "emitter library"
MARKER = "library.json"
MAX_NAME_LENGTH = 200


class Enrolled(Spec):
    source: str
    signature: Signature


class Enrolment(Spec):
    name: str
    recordings: tuple[Enrolled, ...] = Field(min_length=1)


def check_name(name: str) -> str:
    """Check a name, and normalise it (NFC) so that accents compare equal however typed."""
    if not isinstance(name, str):
        raise InputError(f"An emitter's name is text, not {name!r}.")
    name = unicodedata.normalize("NFC", name).strip()
    controls = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if controls or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"An emitter's name is one line of 1 to {MAX_NAME_LENGTH} characters.")
    if name.casefold() == UNKNOWN:
        raise InputError(f"{name!r} is the answer for no match. Give the emitter another name.")
    return name


@dataclass(frozen=True)
class Library:
    folder: Location
    _enrolment_folder = Within("enrolments")

    def read_emitters(self) -> dict[str, list[Enrolled]]:
        """The distinct recordings of each emitter, by name."""
        found: dict[str, dict[str, Enrolled]] = {}
        for enrolment in self._read_enrolments().values():
            own = found.setdefault(enrolment.name, {})
            own |= {each.signature.digest: each for each in enrolment.recordings}
        return {name: list(found[name].values()) for name in sorted(found)}

    def read_emitters_if_any(self) -> dict[str, list[Enrolled]]:
        """As `read_emitters`, but a folder that is empty or absent is a library yet to be made."""
        # List before looking for the marker: another writer makes that file before any other.
        names = self.folder.names()
        if (self.folder / MARKER).exists():
            return self.read_emitters()
        if names:
            raise InputError(
                f"{self.folder} holds other files, such as {names[0]}. "
                "Choose an empty folder for the library."
            )
        return {}

    def add(self, enrolment: Enrolment) -> None:
        if not (self.folder / MARKER).exists():
            write_versioned(self.folder / MARKER, FORMAT, {})
        fields = enrolment.plain()
        digest = hashlib.sha256(json.dumps(fields).encode()).hexdigest()
        write_versioned(self._enrolment_folder / f"{digest[:32]}.json", FORMAT, fields)
        self._enrolment_folder.remove_abandoned_files()

    def remove(self, name: str) -> int:
        """Delete an emitter, and return how many recordings it had."""
        enrolments = self._read_enrolments()
        own = {file: each for file, each in enrolments.items() if each.name == name}
        if not own:
            raise unknown_name("emitter", name, sorted({e.name for e in enrolments.values()}))
        for file in own:
            file.remove()
        return len({each.signature.digest for e in own.values() for each in e.recordings})

    def _read_enrolments(self) -> Mapping[Location, Enrolment]:
        read_versioned(self.folder / MARKER, FORMAT)
        folder, found = self._enrolment_folder, {}
        for file in (folder / name for name in folder.names() if name.endswith(".json")):
            try:
                found[file] = Enrolment.parse(read_versioned(file, FORMAT), str(file))
            except InputError:
                # It is no error if another process has just removed the file.
                if file.exists():
                    raise
        return found
