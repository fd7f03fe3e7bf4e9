#pragma once

int run_selector_tests();
int run_settings_tests();
int run_table_tests();
