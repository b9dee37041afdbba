create temp view reference as select case_id, dimension, score from old.expected;
