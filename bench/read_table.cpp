// Reads a table as `bregot run` does, but only adds up its numbers.

#include <cstdio>
#include <exception>

#include "table/columns.hpp"

int main(int argc, char** argv) try {
  using namespace bregot::command;
  if (argc != 2) throw InputError("usage: bregot_read_table TABLE");
  TableFile file;
  file.path = argv[1];
  Table table(file, Totals::skip);
  const Columns columns = assign_columns(table, {}, {}, Subject::learner);
  table.settle_decimal(columns.inputs);
  double total = 0;
  while (table.next()) {
    for (const std::size_t column : columns.inputs) total += table.number(column);
    check_labels(table, columns);
  }
  std::printf("%.17g\n", total);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
