// What a column's name suggests. It only ever settles what the content leaves open.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bregot::detail {

enum class NameHint : std::uint8_t {
  none,
  variable,  ///< t or x, which may be anything.
  time,      ///< Such as "hour" or "Year-Month", which may also be a feature or a naive forecast.
  id,        ///< Such as "row" or "store_id".
  dated,     ///< Such as "order_date" or "ds".
  index,     ///< It cannot be an input: "date", or what a program calls a column of row names.
};

NameHint hint_of(std::string_view name);

/// The runs of letters and those of digits, in lower case. A capital starts a word, as in
/// "StoreId".
std::vector<std::string> words_of(std::string_view name);

/// Whether one of its words stands for a time, as in "days_open" or "t2".
bool mentions_time(std::string_view name);

}  // namespace bregot::detail
