#pragma once

namespace rushlight {

// What steps have lately cost on this machine, for this model: a fixed part, which is mostly reading
// the weights, and a part for each row.
class StepCosts {
 public:
  void record_replies(int rows, double seconds);
  void record_prompts(int rows, double seconds) { prompt_row_seconds_ = seconds / rows; }

  // The chance that a guess needs, to pay for its row in a step of `rows` that expects `tokens` so far.
  double break_even(int rows, double tokens) const;
  // The prompt rows that a step can take without keeping replies waiting noticeably.
  int rows_beside_replies() const;

 private:
  struct Line {
    double fixed;
    double per_row;
  };
  Line fit() const;

  // Sums for a least-squares line, in which older steps count for less.
  double weight_ = 0;
  double rows_ = 0;
  double seconds_ = 0;
  double rows_squared_ = 0;
  double rows_seconds_ = 0;
  double prompt_row_seconds_ = 0;
};

}  // namespace rushlight
