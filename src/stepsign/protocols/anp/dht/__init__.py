"""Discovery with no directory: signed records in a Kademlia table. Our own extension."""
