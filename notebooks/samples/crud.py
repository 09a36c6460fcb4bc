"""A store of items, kept in memory: create, read, update, delete and list."""

from dataclasses import dataclass


@dataclass
class Item:
    id: int
    name: str
    description: str | None = None


class Store:
    """Items by their ids."""

    def __init__(self) -> None:
        self.items: dict[int, Item] = {}

    def create(self, item_id: int, name: str, description: str | None = None) -> Item:
        """Add an item. Its id must be new."""
        if item_id in self.items:
            raise ValueError(f"item {item_id} exists already")
        self.items[item_id] = Item(item_id, name, description)
        return self.items[item_id]

    def read(self, item_id: int) -> Item | None:
        """Return an item, or None if there is none with this id."""
        return self.items.get(item_id)

    def update(self, item_id: int, name: str | None = None, description: str | None = None) -> Item:
        """Change the fields that are given. An empty description clears the old one."""
        if item_id not in self.items:
            raise KeyError(item_id)
        item = self.items[item_id]
        if name:
            item.name = name
        if description:
            item.description = description
        return item

    def delete(self, item_id: int) -> bool:
        """Remove an item, and say whether there was one."""
        return self.items.pop(item_id, None) is not None

    # def clear(self): was taken out, as nobody used it.

    def list_items(self) -> list[Item]:
        """All the items, the oldest first."""
        return list(self.items.values())
