#include "src/models/aggregator_growth.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "bregot/rule_table.hpp"
#include "src/core/access.hpp"
#include "src/core/memory.hpp"
#include "src/core/require.hpp"
#include "src/solvers/prior.hpp"
#include "src/solvers/transport/cost_fields.hpp"
#include "src/solvers/transport/cost_model.hpp"

namespace bregot::detail {
namespace {

using Values = std::vector<double>;

void require_count(Index count, std::string_view things) {
  require(count >= 1 && count <= Index{1} << 56, "cannot add {} {}", count, things);
}

Values with_room(Index size) {
  require_host_memory(static_cast<double>(size) * sizeof(double), "the larger settings");
  Values values;
  values.reserve(static_cast<std::size_t>(size));
  return values;
}

/// A problem's part of values that have `width` for each problem, or for all.
std::span<const double> part_for(Index problem, const Values& values, Index width) {
  return std::span(values).subspan(std::ssize(values) > width ? problem * width : 0, width);
}

void append(Values& values, std::span<const double> more) {
  values.insert(values.end(), more.begin(), more.end());
}

Values prior_with_learners(Values prior, Index batch, Index learners, Index count,
                           const Values& added) {
  require(added.empty() || std::ssize(added) == count || std::ssize(added) == batch * count,
          "prior: it has {} values; it needs one for each of the {} new learners{}", added.size(),
          count, batch > 1 ? ", or that many for each problem" : "");
  if (prior.empty() && added.empty()) return prior;
  if (prior.empty()) prior.assign(learners, 1);
  const Index rows = std::ssize(prior) > learners || std::ssize(added) > count ? batch : 1;
  Values all = with_room(rows * (learners + count));
  for (Index row = 0; row < rows; ++row) {
    const std::span known = part_for(row, prior, learners);
    append(all, known);
    if (added.empty()) {
      const long double sum = std::accumulate(known.begin(), known.end(), 0.0L);
      all.insert(all.end(), count, static_cast<double>(sum / static_cast<long double>(learners)));
    } else {
      append(all, part_for(row, added, count));
    }
  }
  return all;
}

/// Whether `larger` is `cost` among the first learners.
bool extends(const CostModel& larger, const CostModel& cost) {
  if (larger.kind != CostKind::matrix && cost.kind != CostKind::matrix) {
    return larger.name == cost.name && larger.dimensions == cost.dimensions &&
           std::ranges::equal(std::span(larger.criteria).first(cost.criteria.size()),
                              cost.criteria);
  }
  for (Index source = 0; source < cost.sources.count; ++source) {
    for (Index target = 0; target < cost.targets.count; ++target) {
      if (larger.at(target, source) != cost.at(target, source)) return false;
    }
  }
  return true;
}

/// A cost that an aggregator has, and the words for it in errors.
struct CostSetting {
  std::string_view name;
  std::string_view owner;
  std::string_view owners;

  [[nodiscard]] Cost with_learners(const Cost& cost, const std::optional<Cost>& larger,
                                   const Values& criteria, const Values& added,
                                   Index learners) const {
    const CostModel& model = *Access::model(cost);
    if (!larger) {
      require(!criteria.empty() && model.criteria == criteria,
              "{}: {} needs the one among all {} learners, old and new", name, owner, learners);
      Values all = criteria;
      append(all, added);
      return cost_named(model.name, all, learners);
    }
    require(larger->targets() == learners && larger->sources() == learners,
            "{}: it has {} targets and {} sources, but there are {} learners, old and new", name,
            larger->targets(), larger->sources(), learners);
    require(extends(*Access::model(*larger), model),
            "{}: among the first {} learners it must be {} own", name, cost.targets(), owners);
    return *larger;
  }
};

/// A setting with `width` values for all problems, or for each.
struct Setting {
  std::string_view name;
  Index width = 1;

  [[nodiscard]] Values with_problems(Values values, Index batch, Index count,
                                     const Values& added) const {
    const bool shared = std::ssize(values) <= width;
    if (shared && (added.empty() || added == values)) return values;
    require(!added.empty(), "{}: each problem has its own, so the new ones need theirs", name);
    require(!values.empty(), "{}: the other problems have none, so the new ones take none", name);
    require(std::ssize(added) == width || std::ssize(added) == count * width,
            "{}: there are {} values; give {} for all {} new problems, or for each", name,
            added.size(), width, count);
    Values all = with_room((batch + count) * width);
    for (Index problem = 0; problem < batch; ++problem)
      append(all, part_for(problem, values, width));
    for (Index problem = 0; problem < count; ++problem)
      append(all, part_for(problem, added, width));
    return all;
  }
};

}  // namespace

Request with_learners(Request request, Index learners, Index count, const NewLearners& added) {
  AggregatorOptions& options = request.options;
  require_count(count, "learners");
  require_sizes(options.batch, learners + count, "batch");
  require(!options.criteria.empty() || added.criteria.empty(),
          "criteria: the other learners have none, so the new ones take none");
  require(options.criteria.empty() || std::ssize(added.criteria) == count,
          "criteria: the other learners have them, so each of the {} new ones needs one; there "
          "are {}",
          count, added.criteria.size());
  RuleSettings settings = settings_of(request.rule);
  require(settings.cost || !added.cost, "cost: the rule {} has none", rule_info(request.rule).name);
  if (settings.cost) {
    settings.cost = CostSetting{"cost", "a transport rule", "the rule's"}.with_learners(
        *settings.cost, added.cost, options.criteria, added.criteria, learners + count);
    request.rule = make_rule(rule_info(request.rule).name, settings);
  }
  require(options.switching || !added.switching, "switching: the aggregator has no such cost");
  if (options.switching) {
    options.switching =
        CostSetting{"switching", "this aggregator", "the aggregator's"}.with_learners(
            *options.switching, added.switching, options.criteria, added.criteria,
            learners + count);
  }
  append(options.criteria, added.criteria);
  options.prior =
      prior_with_learners(std::move(options.prior), options.batch, learners, count, added.prior);
  return request;
}

Request with_problems(Request request, Index learners, Index count, const NewProblems& added) {
  AggregatorOptions& options = request.options;
  require_count(count, "problems");
  require_sizes(options.batch + count, learners, "batch");
  if (options.prior.empty() && !added.prior.empty()) options.prior.assign(learners, 1);
  options.prior = Setting{"prior", learners}.with_problems(std::move(options.prior), options.batch,
                                                           count, added.prior);
  options.budgets = Setting{"budget"}.with_problems(std::move(options.budgets), options.batch,
                                                    count, added.budgets);
  RuleSettings settings = settings_of(request.rule);
  Values rates = Setting{"rate"}.with_problems(settings.rate.value_or(Rate()).values(),
                                               options.batch, count, added.rates);
  if (rates.size() > 1) {
    settings.rate = std::move(rates);
    request.rule = make_rule(rule_info(request.rule).name, settings);
  }
  options.batch += count;
  return request;
}

}  // namespace bregot::detail
