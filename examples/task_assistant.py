"""A LangChain assistant that stores the result of each task and uses it the next time.

    python examples/task_assistant.py "Deploy the billing service" --result "Failed: run the migrations first."
    python examples/task_assistant.py "Deploy billing again"

It needs the `langchain` extra. It asks the OpenAI-compatible endpoint in OPENAI_BASE_URL, with OPENAI_MODEL and
OPENAI_API_KEY, for which it also needs langchain-openai. Without one it prints the prompt that it would send.
"""

import argparse
import os

from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough

import nightfold
from nightfold.client import Client
from nightfold.integrations.langchain import NightfoldRetriever

USER = "ops-team"
PROMPT = ChatPromptTemplate(
    [
        ("system", "You carry out tasks. Build on these results, and do not repeat a mistake:\n{earlier}"),
        ("human", "{task}"),
    ]
)


def listed(results: list[Document]) -> str:
    return "\n".join(f"- {result.page_content}" for result in results) or "(none yet)"


def carry_out(memory: Client, task: str) -> str | None:
    results = NightfoldRetriever(memory=memory, user_id=USER, k=5, search_kwargs={"types": ["task_result"]})
    prompt = {"earlier": results | listed, "task": RunnablePassthrough()} | PROMPT
    if not os.environ.get("OPENAI_BASE_URL"):
        print(
            f"OPENAI_BASE_URL is not set. This is the prompt that would be sent:\n\n{prompt.invoke(task).to_string()}"
        )
        return None

    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(
        model=os.environ.get("OPENAI_MODEL", "gpt-4o-mini"),
        base_url=os.environ["OPENAI_BASE_URL"],
        api_key=os.environ.get("OPENAI_API_KEY", "none"),
    )
    answer = (prompt | model | StrOutputParser()).invoke(task)
    print(answer)
    return answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", nargs="?", default="Deploy the billing service")
    parser.add_argument("--result", help="what came of the task, stored in place of the model's answer")
    parser.add_argument("--data", default="task-memory", help="the folder that memory is kept in")
    arguments = parser.parse_args()
    with nightfold.connect(arguments.data) as memory:
        answer = carry_out(memory, arguments.task)
        if result := arguments.result or answer:
            memory.remember(f"Task: {arguments.task}. Result: {result}", user_id=USER, type="task_result")
            print("\nThe result is stored for next time.")
        else:
            print("\nThere is no result to store. Give one with --result, and run the task again.")


if __name__ == "__main__":
    main()
