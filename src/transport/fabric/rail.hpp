#pragma once

#include <chrono>
#include <span>
#include <string>

#include "transport/fabric/endpoint.hpp"
#include "transport/fabric/fabric.hpp"
#include "transport/network/protocol.hpp"

namespace tutti::fabric {

/// An open route: its endpoint, the protocol over it, and the ranks that it knows.
class Rail {
 public:
  /// What peers need to reach a rail.
  struct Card {
    Endpoint::Name name{};
    Listener listener;
  };

  Rail(const Library& library, const Offer& offer, const fi_info& description,
       const FabricOptions& options);

  [[nodiscard]] Transport& transport() { return protocol_; }
  [[nodiscard]] const Card& card() const { return card_; }
  /// The provider and interface.
  [[nodiscard]] const std::string& description() const { return description_; }

  void meet(std::span<const int> members, std::span<const Card> cards);
  /// Each member greets the next, which crosses every host for one connection a rank. Throws if
  /// this one's greetings have not passed in time.
  void probe(Bootstrap& group, std::chrono::seconds patience);
  /// Polls while this rank waits in the host MPI, as peers may be connecting or sending. A failure
  /// is left for the transport's next user to find.
  void drain() noexcept;

 private:
  Rail(Endpoint* endpoint, const FabricOptions& options);

  Endpoint& endpoint_;
  network::Protocol protocol_;
  int own_rank_;
  Card card_;
  std::string description_;
};

}  // namespace tutti::fabric
