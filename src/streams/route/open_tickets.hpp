// The tickets that wait for feedback, oldest first, with their standardised features.
#pragma once

#include <cstdint>
#include <vector>

#include "src/core/checkpoint/list_visitor.hpp"
#include "src/streams/route/algebra.hpp"

namespace bregot::detail::route {

/// The request's number, below a hash of the seed, the model and the features. A router that goes
/// on from an old checkpoint uses numbers again, and must not take the lost tickets' feedback.
std::int64_t ticket_id(std::uint64_t seed, Index number, Index model, Values x);

struct OpenTicket {
  std::int64_t id = 0;
  Index number = 0;  ///< Of its request, from 1.
  Index model = 0;
  double reserved = 0;
  double allowance = 0;  ///< What its request added to the credit.
  bool has_loss = false;
  bool has_cost = false;
  bool closed = false;
  std::uint32_t slot = 0;  ///< Of its features.
};

/// A closed ticket keeps its place until there are as many of them as open ones. So the list stays
/// sorted, and closing takes constant time on average.
class OpenTickets {
 public:
  OpenTickets() = default;
  OpenTickets(std::size_t features, Index max_open) : width_(features), max_open_(max_open) {}

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index expired() const { return expired_; }
  [[nodiscard]] Index max_open() const { return max_open_; }
  /// The sum of the reserved costs whose real ones have not come.
  [[nodiscard]] double estimated() const;
  /// Whether the tickets can belong to a router of that size, after so many requests.
  [[nodiscard]] bool suit(std::size_t models, std::size_t features, Index requests) const;

  /// Reserves addresses for the usual number of tickets. They take memory only once they are used.
  void reserve_usual();
  /// After this, adding so many neither allocates nor throws.
  void make_room(Index count);
  /// With `max_open` tickets open, the oldest expires first.
  void add(OpenTicket ticket, Values x);

  /// Null if no open ticket has that id. The pointer lasts until the next `add`.
  [[nodiscard]] OpenTicket* find(std::int64_t id);
  [[nodiscard]] Values features(const OpenTicket& ticket) const {
    return Values(features_).subspan(ticket.slot * width_, width_);
  }
  void close(OpenTicket& ticket);

  void visit_state(ListVisitor& lists);

 private:
  void drop_closed();

  std::size_t width_ = 0;
  Index max_open_ = 1;
  Index size_ = 0;
  Index expired_ = 0;
  Index room_ = 0;  // For so many open tickets.
  std::vector<OpenTicket> tickets_;
  std::size_t oldest_ = 0;  // All before it are closed.
  std::vector<double> features_;
  std::vector<std::uint32_t> free_slots_;
};

}  // namespace bregot::detail::route
