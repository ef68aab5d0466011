#pragma once

namespace rushlight {

// What steps have lately cost on this machine, for this model. Reading the weights takes a fixed time, and
// multiplying takes a time for each row. They overlap, so a step takes the root of the sum of their squares:
// the first few rows are nearly free.
class StepCosts {
 public:
  void record_replies(int rows, double seconds);
  void record_prompts(int rows, double seconds) { prompt_row_seconds_ = seconds / rows; }

  // The chance that a guess needs, to pay for its row in a step of `rows` that expects `tokens` so far.
  double break_even(int rows, double tokens) const;
  // The prompt rows that a step can take without keeping replies waiting noticeably.
  int rows_beside_replies() const;

 private:
  double expected_seconds(int rows) const;

  // Sums for a least-squares line from x, the square of the rows, to y, that of the seconds. Older steps
  // count for less.
  double weight_ = 0;
  double x_ = 0;
  double y_ = 0;
  double xx_ = 0;
  double xy_ = 0;
  double prompt_row_seconds_ = 0;
};

}  // namespace rushlight
