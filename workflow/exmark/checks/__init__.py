"""Problems that can be found before any heavy work, one module for each stage."""
