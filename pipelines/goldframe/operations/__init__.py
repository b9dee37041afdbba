"""One typed public function for each command, with the SQL that it runs."""
