"""The current keys: those of OpenTelemetry's GenAI conventions, and ours under `spansieve.`."""

OPERATION = "gen_ai.operation.name"
PROVIDER = "gen_ai.provider.name"
REQUEST_MODEL = "gen_ai.request.model"
RESPONSE_MODEL = "gen_ai.response.model"
RESPONSE_ID = "gen_ai.response.id"
FINISH_REASONS = "gen_ai.response.finish_reasons"
TEMPERATURE = "gen_ai.request.temperature"
TOP_P = "gen_ai.request.top_p"
MAX_TOKENS = "gen_ai.request.max_tokens"
SEED = "gen_ai.request.seed"
OUTPUT_TYPE = "gen_ai.output.type"

INPUT_TOKENS = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
CACHE_READ_TOKENS = "gen_ai.usage.cache_read.input_tokens"
CACHE_WRITE_TOKENS = "gen_ai.usage.cache_write.input_tokens"
REASONING_TOKENS = "gen_ai.usage.reasoning.output_tokens"

CONVERSATION_ID = "gen_ai.conversation.id"
USER_ID = "user.id"
AGENT_NAME = "gen_ai.agent.name"
TOOL_NAME = "gen_ai.tool.name"
TOOL_CALL_ID = "gen_ai.tool.call.id"
TOOL_ARGUMENTS = "gen_ai.tool.call.arguments"
TOOL_RESULT = "gen_ai.tool.call.result"
TOOL_DEFINITIONS = "gen_ai.tool.definitions"

INPUT_MESSAGES = "gen_ai.input.messages"
OUTPUT_MESSAGES = "gen_ai.output.messages"
SYSTEM_INSTRUCTIONS = "gen_ai.system_instructions"
RETRIEVAL_QUERY = "gen_ai.retrieval.query.text"
RETRIEVAL_DOCUMENTS = "gen_ai.retrieval.documents"

EVALUATION_EVENT = "gen_ai.evaluation.result"
EVALUATION_NAME = "gen_ai.evaluation.name"
EVALUATION_VALUE = "gen_ai.evaluation.score.value"
EVALUATION_LABEL = "gen_ai.evaluation.score.label"
EVALUATION_EXPLANATION = "gen_ai.evaluation.explanation"
DETAILS_EVENT = "gen_ai.client.inference.operation.details"

ERROR_TYPE = "error.type"
OTHER_ERROR = "_OTHER"
SERVICE_NAME = "service.name"

VERSION = "spansieve.version"
COHORT = "spansieve.cohort"
ORIGINAL = "spansieve.original."
REDACTED = "spansieve.redacted."
KEEP_REASON = "spansieve.keep_reason"
PARTIAL = "spansieve.partial"
SCORE_WEIGHT = "spansieve.score.weight"

CHAT = "chat"
EMBEDDINGS = "embeddings"
EXECUTE_TOOL = "execute_tool"
INVOKE_AGENT = "invoke_agent"
INVOKE_WORKFLOW = "invoke_workflow"
RETRIEVAL = "retrieval"
GENERATIONS = frozenset({CHAT, "text_completion", "generate_content"})
# Structure that is neither a model call, a tool nor an agent.
CHAIN = "chain"
# The operations that have messages.
CONVERSING = GENERATIONS | {INVOKE_AGENT, ""}
MODEL_CALLS = GENERATIONS | {EMBEDDINGS}
