"""What a combined test does when it runs. It needs only the standard library of Python 3.8.

`bzlgen combine` writes the text of each of these files into the test, and `loader` imports them from there.

| Folder | Runs in | Job |
| --- | --- | --- |
| `supervisor` | the test's own process | decides what runs where, and gives the verdict |
| `forking` | a worker | makes the imports that members share, and forks |
| `ordering` | a worker | watches those imports, and checks that their order did not matter to a member |
| `running` | a member's process | runs the member, selects its tests and records their results |

The modules beside this one serve all of them.
"""
