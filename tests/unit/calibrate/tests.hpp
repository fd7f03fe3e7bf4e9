#pragma once

int run_campaign_tests();
int run_parts_tests();
