"""Month end: reports that read only the books, so that a past day stays as it was."""
