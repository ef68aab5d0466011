# frozen_string_literal: true

# A Llama that predicts from the last token alone, so that it writes whatever an example needs. Its attention and
# MLP are zero, each piece is a token with a dimension of its own, and the head is a table of what follows what.
class ScriptedModel
  WIDTH = 32
  SURE = 40
  MARKERS = ["<s>", "<|im_start|>", "<|im_end|>", "<|stop|>"].freeze
  BOS, START, EOS, STOP = MARKERS.each_index.map { |index| 256 + index }
  # After a call and its result, the prompt ends in "[answer]".
  TEMPLATE = <<~JINJA.delete("\n").gsub("¶", '{{ "\n" }}')
    {{ bos_token }}{% if tools %}<|im_start|>system¶{{ tools | tojson }}<|im_end|>¶{% endif %}
    {% for message in messages %}
    {% if message.role not in ["system", "user", "assistant", "tool"] %}{{ raise_exception("unknown role") }}{% endif %}
    <|im_start|>{{ message.role }}¶{{ message.content }}
    {% for call in message.tool_calls or [] %}
    <tool_call>¶{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}¶</tool_call>
    {% endfor %}<|im_end|>¶{% endfor %}
    <|im_start|>assistant¶{% if enable_thinking is false %}<think></think>{% endif %}
    {% if messages[-1].role == "tool" and messages | selectattr("tool_calls") | list %}[answer]{% endif %}
  JINJA

  # It recites `pieces` and ends its turn; after a tool's result it recites `answer`. A piece is a String, which
  # may come only once, or a token id. `logits` gives rows of the table outright: nil stands for any other token.
  def initialize(*pieces, answer: [], logits: {})
    rows = [[nil, *pieces], ["[answer]", *answer]].flat_map { |script| [*script, EOS].each_cons(2).to_a }
    @table = rows.to_h.transform_values { |following| { following => SURE } }.merge(logits)
    @added = MARKERS | @table.flat_map { |piece, row| [piece, *row.keys] }.grep(String).reject { |it| it.bytesize == 1 }
  end

  # Writes "ha" for a million tokens.
  def self.endless = new(logits: { nil => { "ha" => SURE } })

  def folder(name = "scripted", shards: 1)
    folder = Pathname(Dir.mktmpdir(nil, Helpers::SCRATCH)).join(name).tap(&:mkdir)
    files = tensors.each_with_index.group_by { |_, index| "part-#{index % shards}.safetensors" }
    files.each { |file, entries| folder.join(file).binwrite(safetensors(entries.map(&:first))) }
    index = { weight_map: files.flat_map { |file, entries| entries.map { |(tensor, _), _| [tensor, file] } }.to_h }
    { "model.safetensors.index" => index, "config" => config, "tokenizer" => tokenizer,
      "generation_config" => { eos_token_id: [EOS, STOP] },
      "tokenizer_config" => { bos_token: "<s>", eos_token: "<|im_end|>", chat_template: TEMPLATE } }
      .each { |file, contents| folder.join("#{file}.json").write(JSON.generate(contents)) }
    folder
  end

  private

  def size = 256 + @added.size
  def id(piece) = piece.is_a?(Integer) ? piece : @added.index(piece)&.+(256) || piece.ord

  def config
    { architectures: ["LlamaForCausalLM"], model_type: "llama", vocab_size: size, hidden_size: WIDTH,
      intermediate_size: WIDTH, num_hidden_layers: 1, num_attention_heads: 1, num_key_value_heads: 1,
      max_position_embeddings: 2**20, rms_norm_eps: 1e-9, tie_word_embeddings: false }
  end

  # Byte-level, as GPT-2's, with no merges: a byte's id is its value.
  def tokenizer
    hidden = (0..255).to_a - [*0x21..0x7E, *0xA1..0xAC, *0xAE..0xFF]
    vocab = (0..255).to_h { |byte| [[hidden.index(byte)&.+(256) || byte].pack("U"), byte] }
    bytes = { type: "ByteLevel", add_prefix_space: false, use_regex: false }
    { model: { type: "BPE", vocab:, merges: [] }, pre_tokenizer: bytes, decoder: bytes,
      added_tokens: @added.map { |it| { id: id(it), content: it, special: MARKERS.include?(it), normalized: false } },
      post_processor: { type: "TemplateProcessing", special_tokens: { "<s>" => { ids: [BOS], tokens: ["<s>"] } },
                        single: [{ SpecialToken: { id: "<s>", type_id: 0 } }, { Sequence: { id: "A", type_id: 0 } }] } }
  end

  def tensors
    rows = @table.transform_keys { |piece| piece && id(piece) }
    embedding, head = Array.new(2) { Array.new(size) { [0.0] * WIDTH } }
    size.times { |token| embedding[token][rows.keys.index(token) || 0] = 1.0 }
    rows.each_value.with_index do |row, dimension|
      row.each { |piece, logit| head[id(piece)][dimension] = logit / Math.sqrt(WIDTH) }
    end
    { "model.embed_tokens" => embedding, "lm_head" => head, "model.norm" => [1.0] * WIDTH, **layer }
      .transform_keys { |name| "#{name}.weight" }
  end

  def layer
    matrices = %w[q k v o].map { |it| "self_attn.#{it}_proj" } + %w[gate up down].map { |it| "mlp.#{it}_proj" }
    matrices.to_h { |name| [name, [[0.0] * WIDTH] * WIDTH] }
            .merge("input_layernorm" => [1.0] * WIDTH, "post_attention_layernorm" => [1.0] * WIDTH)
            .transform_keys { |name| "model.layers.0.#{name}" }
  end

  def safetensors(tensors)
    data = "".b
    header = tensors.to_h do |name, values|
      shape = values.first.is_a?(Array) ? [values.size, WIDTH] : [WIDTH]
      [name, { dtype: "F32", shape:, data_offsets: [data.size, (data << values.flatten.pack("e*")).size] }]
    end
    text = JSON.generate(header).then { |json| json + (" " * (-json.size % 8)) }
    [text.size, text, data].pack("Q<a*a*")
  end
end
