"""The database, through SQLAlchemy Core. Functions here take a connection and decide nothing."""
