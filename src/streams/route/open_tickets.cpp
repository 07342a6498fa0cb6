#include "src/streams/route/open_tickets.hpp"

#include <algorithm>
#include <utility>

#include "src/core/memory.hpp"
#include "src/core/text/hash.hpp"

namespace bregot::detail::route {
namespace {

constexpr std::uint64_t number_mask = (std::uint64_t{1} << 40U) - 1;
constexpr Index least_closed_to_drop = 64;

}  // namespace

std::int64_t ticket_id(std::uint64_t seed, Index number, Index model, Values x) {
  auto content = static_cast<std::uint64_t>(model);
  for (const double value : x) content = std::rotl(content, 7) + bits_of(value);
  const auto low = static_cast<std::uint64_t>(number) & number_mask;
  // With this bit set, no small number is an id by accident.
  constexpr std::uint64_t top = std::uint64_t{1} << 62U;
  const std::uint64_t hash = mix_hash(mix_hash(~seed, low), content) >> 2U;
  return static_cast<std::int64_t>(top | (hash & ~number_mask) | low);
}

double OpenTickets::estimated() const {
  double sum = 0;
  for (const OpenTicket& ticket : tickets_) {
    if (!ticket.closed && !ticket.has_cost) sum += ticket.reserved;
  }
  return sum;
}

bool OpenTickets::suit(std::size_t models, std::size_t features, Index requests) const {
  return width_ == features && std::ranges::all_of(tickets_, [&](const OpenTicket& ticket) {
           return ticket.model >= 0 && std::cmp_less(ticket.model, models) &&
                  ticket.number <= requests;
         });
}

void OpenTickets::reserve_usual() {
  constexpr std::size_t bytes = 64U << 20U;
  make_room(static_cast<Index>(bytes / (2 * sizeof(OpenTicket) + width_ * sizeof(double))));
}

void OpenTickets::make_room(Index count) {
  const Index needed = std::min(size_ + count, max_open_);
  if (needed <= room_) return;
  const auto room = static_cast<std::size_t>(std::clamp(2 * room_, needed, max_open_));
  if (room_ > 0) {
    const std::size_t each = 2 * sizeof(OpenTicket) + width_ * sizeof(double);
    require_host_memory(static_cast<double>(room * each), "the open tickets");
  }
  tickets_.reserve(2 * room + least_closed_to_drop);
  features_.reserve(room * width_);
  free_slots_.reserve(room);
  room_ = static_cast<Index>(room);
}

void OpenTickets::add(OpenTicket ticket, Values x) {
  if (size_ == max_open_) {
    while (tickets_[oldest_].closed) ++oldest_;
    close(tickets_[oldest_]);
    ++expired_;
  }
  if (std::ssize(tickets_) >= 2 * size_ + least_closed_to_drop) drop_closed();
  if (free_slots_.empty()) {
    ticket.slot = static_cast<std::uint32_t>(size_);
    features_.insert(features_.end(), x.begin(), x.end());
  } else {
    ticket.slot = free_slots_.back();
    free_slots_.pop_back();
    std::ranges::copy(x, features_.data() + ticket.slot * width_);
  }
  tickets_.push_back(ticket);
  ++size_;
}

OpenTicket* OpenTickets::find(std::int64_t id) {
  if (tickets_.empty()) return nullptr;
  // An id has only the low bits of its number, which give its age.
  const Index latest = tickets_.back().number;
  const auto age = static_cast<Index>(
      (static_cast<std::uint64_t>(latest) - static_cast<std::uint64_t>(id)) & number_mask);
  // It is no further back than that, and just there if no ticket since has been dropped.
  auto found = tickets_.end() - 1 - std::min(age, std::ssize(tickets_) - 1);
  if (found->id != id)
    found = std::ranges::lower_bound(found, tickets_.end(), latest - age, {}, &OpenTicket::number);
  return found->id == id && !found->closed ? &*found : nullptr;
}

void OpenTickets::close(OpenTicket& ticket) {
  ticket.closed = true;
  free_slots_.push_back(ticket.slot);
  --size_;
}

void OpenTickets::drop_closed() {
  std::erase_if(tickets_, [](const OpenTicket& ticket) { return ticket.closed; });
  oldest_ = 0;
}

void OpenTickets::visit_state(ListVisitor& lists) {
  struct Stored : OpenTicket {
    void visit_state(ListVisitor& visitor) {
      visitor("id", id);
      visitor("number", number);
      visitor("model", model);
      visitor("reserved", reserved);
      visitor("allowance", allowance);
      visitor("has_loss", has_loss);
      visitor("has_cost", has_cost);
    }
  };
  std::vector<Stored> open;
  std::vector<double> rows;
  for (const OpenTicket& ticket : tickets_) {
    if (ticket.closed) continue;
    open.push_back({ticket});
    const Values x = features(ticket);
    rows.insert(rows.end(), x.begin(), x.end());
  }
  lists("max_open", max_open_);
  lists("expired", expired_);
  lists("width", width_);
  lists("open", open);
  lists("features", rows);
  if (!lists.reading()) return;

  lists.require(std::ssize(open) <= max_open_ && max_open_ > 0 && width_ <= UINT32_MAX &&
                rows.size() == open.size() * width_);
  make_room(std::ssize(open));
  for (std::size_t i = 0; i < open.size(); ++i) {
    lists.require(open[i].number > (i == 0 ? 0 : open[i - 1].number));
    add(open[i], Values(rows).subspan(i * width_, width_));
  }
}

}  // namespace bregot::detail::route
