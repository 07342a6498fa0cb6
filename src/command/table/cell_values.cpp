// What `Table` makes of a cell that is no plain number.
#include <algorithm>
#include <limits>

#include "table/table.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_marks = 8;

}  // namespace

bool Table::missing(std::size_t column) const {
  const std::string_view text = cell(column);
  const Content content = content_of(text);
  return content == Content::missing || given_marks_.has(text) ||
         (content == Content::text && numeric_[column] && is_found_mark(text));
}

bool Table::is_found_mark(std::string_view text) const {
  const bool units =
      !sample_.empty() && line() == sample_[0].line && found_marks_.starts_with_units();
  return file_.finds_marks && !units && found_marks_.is_mark(text);
}

double Table::unusual_number(std::size_t column) {
  constexpr double none = std::numeric_limits<double>::quiet_NaN();
  const std::string_view text = cell(column);
  if (text.empty()) return none;
  if (truths_[column]) {
    if (const auto pair = pairs_.find(column); pair != pairs_.end()) {
      return pair_number(column, *pair->second);
    }
    if (const std::optional<bool> truth = read_truth(text)) return *truth ? 1 : 0;
  }
  if (!decimal_ && text.find_first_of(".,") != std::string_view::npos) decide_decimal(column);
  const double value = read_number(text, decimal_.value_or(Decimal::point));
  if (given_marks_.has(value)) return none;
  if (std::isinf(value)) throw error(column, quote(text) + " is not a finite number");
  if (!std::isnan(value) || content_of(text) == Content::missing || given_marks_.has(text)) {
    return value;
  }
  if (!takes_mark(column)) throw error(column, why_no_number(text));
  return none;
}

bool Table::takes_mark(std::size_t column) {
  const std::string_view text = cell(column);
  if (!is_found_mark(text)) return false;
  if (std::ranges::count(marks_taken_, text) > 0) return true;
  if (marks_taken_.size() == most_marks) return false;  // These are codes of something else.
  marks_taken_.emplace_back(text);
  note("{}: {} is taken as a missing value, wherever it stands among numbers",
       place(line(), column), quote(text));
  return true;
}

double Table::pair_number(std::size_t column, WordPair& pair) const {
  const std::string_view text = cell(column);
  if (text == pair.zero || text == pair.one) return text == pair.one ? 1 : 0;
  if (content_of(text) == Content::missing || given_marks_.has(text)) return NAN;
  if (const std::string word = fold_case(text);
      word == fold_case(pair.zero) || word == fold_case(pair.one)) {
    return word == fold_case(pair.one) ? 1 : 0;
  }
  if (std::ranges::none_of(text, is_letter) && looks_like_mark(text)) return NAN;
  if (std::string& lacking = pair.one.empty() ? pair.one : pair.zero; lacking.empty()) {
    lacking = text;
    return text == pair.one ? 1 : 0;
  }
  throw error(column, fmt::format("{} is a third word, after {} and {} were learned as 0 and 1. "
                                  "Give --missing {} to count it as missing, or start a new state",
                                  quote(text), quote(pair.zero), quote(pair.one), quote(text)));
}

/// For the first cell with a point or a comma, where the sample did not show which is decimal.
void Table::decide_decimal(std::size_t column) {
  const std::string_view text = cell(column);
  set_decimal(decimal_shown(text));
  if (decimal_ || content_of(text) != Content::number) return;
  // Where decimal commas are the custom, cells are not separated by commas or spaces.
  if ((delimiter_ == ',' || delimiter_ == ' ') && text.find('.') != std::string_view::npos) {
    set_decimal(Decimal::point);
    return;
  }
  throw error(column, fmt::format("{0} may be {1} or {2}; give {3}decimal point for the first, or "
                                  "{3}decimal comma for the second",
                                  quote(text), read_number(text, Decimal::point),
                                  read_number(text, Decimal::comma), file_.option_prefix));
}

std::string Table::why_no_number(std::string_view text) const {
  if (decimal_ && content_of(text) == Content::number) {
    return fmt::format(
        "{} is a number only with a decimal {}, but the file is read with a decimal {}; correct "
        "it, or give {}decimal {}",
        quote(text), name_of(other(*decimal_)), name_of(*decimal_), file_.option_prefix,
        name_of(other(*decimal_)));
  }
  const std::string why = quote(text) + " is not a number";
  if (text.starts_with('"')) return why + "; a quote opens in it, or stands for the cell above";
  if (is_decorated_number(text)) return why + "; write it without a unit, and any minus sign first";
  if (line() == sample_.front().line &&
      std::ranges::count(cells_, Content::number, content_of) == 0) {
    return fmt::format(
        "{}. If this row has the column names, give {}header {}; if it has units, delete it", why,
        file_.option_prefix, line());
  }
  if (file_.option_prefix != "--") return why + "; a missing value is an empty cell or NA";
  return why + "; --missing names a mark of a missing value" +
         (file_.can_ignore ? ", and --ignore leaves a column out" : "");
}

}  // namespace bregot::command
