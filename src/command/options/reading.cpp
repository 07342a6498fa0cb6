#include "options/reading.hpp"

#include "options/values.hpp"
#include "table/cells.hpp"

namespace bregot::command {
namespace {

std::vector<std::string> missing_marks(const std::vector<std::string>& lists) {
  std::vector<std::string> marks;
  CellSplitter splitter;
  for (const std::string& list : lists) {
    for (const std::string_view mark : splitter.split(list, ',')) marks.emplace_back(mark);
  }
  return marks;
}

}  // namespace

TableFile table_file(const std::string& path, const FormatArguments& given,
                     const std::string& prefix) {
  TableFile file;
  file.path = path;
  file.option_prefix = prefix;
  if (given.encoding) file.encoding = *given.encoding;
  file.columns = given.columns;
  file.missing = missing_marks(given.missing);
  file.ignores_time = given.time == "none";
  if (!file.ignores_time) file.time = given.time;
  file.known_unordered = given.known_unordered;
  const Given& delimiter = given.delimiter;
  if (delimiter && delimiter->size() == 1 && delimiter->find_first_of(",;\t| ") == 0) {
    file.delimiter = delimiter->front();
  } else {
    file.delimiter = choose<char>(
        prefix + "delimiter", delimiter,
        {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}, {"space", ' '}});
  }
  file.decimal = choose<Decimal>(prefix + "decimal", given.decimal,
                                 {{"point", Decimal::point}, {"comma", Decimal::comma}});
  if (given.header) {
    file.header_line =
        *given.header == "none" ? 0 : whole_number(prefix + "header", *given.header, 1);
  }
  return file;
}

}  // namespace bregot::command
