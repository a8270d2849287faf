"""The methods paragraphs of the reports."""
