// Reads a table as `bregot run` does, but only adds up its numbers.

#include <cstdio>
#include <exception>
#include <numeric>
#include <vector>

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
  std::vector<double> values(columns.inputs.size());
  while (table.next()) {
    for (std::size_t place = table.read_plain(columns.inputs, values.data()); place < values.size();
         ++place) {
      values[place] = table.number(columns.inputs[place]);
    }
    total = std::accumulate(values.begin(), values.end(), total);
    check_labels(table, columns);
  }
  std::printf("%.17g\n", total);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
