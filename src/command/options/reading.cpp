#include "options/reading.hpp"

#include "options/values.hpp"

namespace bregot::command {
namespace {

auto keep_in(Given& given) {
  return [&given](const std::string& text) { given = text; };
}

auto add_to(std::vector<std::string>& list) {
  return [&list](const std::string& text) { list.push_back(text); };
}

}  // namespace

std::vector<ReadingOption> table_options(FormatArguments& format, std::vector<std::string>& ignore,
                                         const std::string& inputs) {
  return {
      {"--encoding", "NAME",
       "Of files without a byte-order mark, such as\nwindows-1252 (default: utf-8)",
       keep_in(format.encoding)},
      {"--delimiter", "NAME", "comma, semicolon, tab, bar or space", keep_in(format.delimiter)},
      {"--decimal", "point|comma", "The decimal mark", keep_in(format.decimal)},
      {"--header", "LINE|none", "The line with the column names", keep_in(format.header)},
      {"--columns", "COL",
       "Only these are " + inputs + "; repeat it, or use commas and\nranges such as FIRST:LAST",
       add_to(format.columns), true},
      {"--ignore", "COL", "Columns that are not " + inputs + ", listed likewise", add_to(ignore),
       true},
  };
}

std::vector<ReadingOption> side_file_options(const std::string& option, FormatArguments& format) {
  const std::string same = "The same for the file of " + option;
  return {
      {option + "-encoding", "NAME", same, keep_in(format.encoding)},
      {option + "-delimiter", "NAME", same, keep_in(format.delimiter)},
      {option + "-decimal", "MARK", same, keep_in(format.decimal)},
      {option + "-header", "LINE", same, keep_in(format.header)},
  };
}

TableFile table_file(const std::string& path, const FormatArguments& given,
                     const std::string& prefix) {
  TableFile file;
  file.path = path;
  file.option_prefix = prefix;
  if (given.encoding) file.encoding = *given.encoding;
  file.columns = given.columns;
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
