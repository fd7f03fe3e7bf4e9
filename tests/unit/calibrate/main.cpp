#include "tests.hpp"

int main() { return run_parts_tests() + run_campaign_tests() == 0 ? 0 : 1; }
