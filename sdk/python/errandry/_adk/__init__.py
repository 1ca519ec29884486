"""Serves an agent of Google's Agent Development Kit, for `errandry run DIR --adk`. Only this package imports ADK."""
