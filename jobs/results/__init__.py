"""What all baked results share: their record, their inputs and their edits. No feature is here."""
