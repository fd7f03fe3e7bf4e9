#include "tests.hpp"

int main() { return run_settings_tests() + run_table_tests() + run_selector_tests() == 0 ? 0 : 1; }
