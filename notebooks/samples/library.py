"""Loans and fines at a small library."""

MOST_LOANS = 3


def fine(days_late: int) -> int:
    """The fine in pence: 20 a day for the first week, 50 a day after that, and never more than 500.

    >>> fine(3)
    60
    >>> fine(8)
    190
    """
    if days_late <= 0:
        return 0
    if days_late <= 7:
        return 20 * days_late
    return min(50 * days_late, 500)


class Library:
    """Who has which book."""

    def __init__(self) -> None:
        self.loans: dict[str, str] = {}

    def lend(self, title: str, reader: str) -> None:
        """Lend a book, unless it is out or the reader has too many."""
        if title in self.loans:
            raise ValueError(f"{title} is out")
        if len(self.held_by(reader)) >= MOST_LOANS:
            raise ValueError(f"{reader} has too many books")
        self.loans[title] = reader

    def take_back(self, title: str) -> str:
        """End a loan, and return the name of the reader."""
        if title not in self.loans:
            raise ValueError(f"{title} is not out")
        return self.loans.pop(title)

    def held_by(self, reader: str) -> list[str]:
        """The titles that a reader has, in alphabetical order."""
        return sorted(title for title, holder in self.loans.items() if holder == reader)
