#pragma once

#include "dice.hpp"
#include "scenario.hpp"

namespace tutti::test {

/// A legal program of about so many steps, for one thread of each rank.
Program write_program(const Scenario& scenario, Dice& dice, std::size_t steps);

}  // namespace tutti::test
