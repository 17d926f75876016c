"""The parts of the DAG. Data flows one way: settings → wikis → form → shares → commands → pod → operator → graph."""
