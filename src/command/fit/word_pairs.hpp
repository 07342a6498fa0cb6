// Columns of two words, such as yes and no, which are features of 0 and 1.
#pragma once

#include <vector>

#include "table/table.hpp"

namespace bregot::command {

/// The columns that have two words in all of the table's rows, and those that have only "yes" or
/// only "no". Which word is 1 depends on the words alone.
std::vector<WordPair> find_word_pairs(Table& table);

}  // namespace bregot::command
