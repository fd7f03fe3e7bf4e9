#include "loop.hpp"

namespace suite {
namespace {

/// A call whose arguments differ each time, but on its idle rank: so that rank keeps in its caches
/// what the others lose.
Call varying_call(Dice dice, MPI_Comm comm) {
  constexpr std::array kinds = {Collective::gatherv, Collective::scatterv, Collective::allgatherv};
  return {.collective = kinds[dice.below(kinds.size())],
          .count = 10 + dice.int_below(30),
          .seed = dice.bits() >> 24,
          .comm = comm,
          .idle_rank = dice.int_below(size_of(comm)),
          .form = dice.one_in(4) ? CallForm::nonblocking : CallForm::blocking};
}

/// What most programs' loops are made of, and what Tutti has short cuts for.
Call short_call(Dice dice, MPI_Comm comm) {
  constexpr std::array kinds = {Collective::allreduce, Collective::allreduce, Collective::barrier,
                                Collective::allgather, Collective::alltoall,  Collective::bcast};
  return {.collective = kinds[dice.below(kinds.size())],
          .count = 1 + dice.int_below(4),
          .seed = dice.bits() >> 24,
          .comm = comm};
}

/// So that messages go in pieces, which may end within an item that has to be unpacked.
void lengthen(Call& call, Dice dice) {
  call.count = 100 + dice.int_below(3000);
  if (dice.one_in(2) && !reduces(call.collective)) {
    call.item = &predefined_item("MPI_SUM of MPI_C_LONG_DOUBLE_COMPLEX");
    call.mixes_forms = true;
  }
}

}  // namespace

Loop::Loop(Dice dice, MPI_Comm comm, bool has_long_calls) : own_(dice.own()) {
  // A long body has more calls than a communicator remembers.
  for (std::size_t left = 1 + dice.below(dice.one_in(8) ? 24 : 3); left > 0; --left) {
    const bool is_short = dice.one_in(2);
    Call call = is_short ? short_call(dice.shared(), comm) : any_call(dice.shared(), comm, 6);
    if (has_long_calls && !is_short) {
      lengthen(call, dice.shared());
    }
    const bool varies = dice.one_in(8) && call.mixes_forms;
    if (dice.one_in(2)) {  // The same arguments in both forms.
      Call twin = call;
      twin.form = is_short ? CallForm::nonblocking : CallForm::blocking;
      for (std::size_t times = 1 + dice.below(4); times > 0; --times) {
        body_.push_back({.call = twin, .completes = !dice.one_in(4)});
      }
    }
    if (dice.one_in(2)) {
      body_.push_back({.call = varying_call(dice.shared(), comm), .varies = true});
    }
    body_.push_back({.call = call,
                     .varies = varies && call.form != CallForm::persistent,
                     .completes = dice.one_in(2)});
  }
}

void Loop::run_body() {
  for (Statement& statement : body_) {
    run(statement);
    if (statement.completes) {
      complete();
    }
  }
  complete();
}

void Loop::run(Statement& statement) {
  Call& call = statement.call;
  if (statement.varies) {
    call.seed += static_cast<unsigned>(size_of(call.comm));  // The root stays.
  }
  if (!statement.last || statement.varies) {
    statement.last = std::make_unique<CollectiveOperation>(call);
  } else if (call.form != CallForm::persistent) {
    static_cast<CollectiveOperation&>(*statement.last).repeat();
  }
  if (call.form == CallForm::blocking) {
    statement.last->check(nullptr);
    return;
  }
  if (call.form == CallForm::persistent) {
    statement.last->refill();
    require(MPI_Start(&statement.last->request) == MPI_SUCCESS, "a start returned an error");
  }
  in_flight_.push_back(std::move(statement.last));
  lenders_.push_back(&statement);
}

void Loop::complete() {
  complete_all(in_flight_, own_.shared());
  for (std::size_t nth = 0; nth < lenders_.size(); ++nth) {
    lenders_[nth]->last = std::move(in_flight_[nth]);
  }
  in_flight_.clear();
  lenders_.clear();
}

}  // namespace suite
