from klueflow.answers.form import TextForm

FORM = TextForm
