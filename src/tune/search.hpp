#pragma once

#include "measure/race.hpp"
#include "tune/field.hpp"

namespace pgwhet::tune {

// Races the field's most promising candidates until `patience` trials in a row have gained nothing, and then drops the
// leader's steps that do not earn their place. Call it again after dropping the leader.
void search(Field& field, measure::Race& race, const measure::Runner& runner, const Workshop& workshop, int patience);

}  // namespace pgwhet::tune
