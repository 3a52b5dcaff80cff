// The markup comes from the report's renderer, which escapes all text.
export default function ({ parentElement, data }) {
  parentElement.querySelector(".judgetrust").innerHTML = data.html;
}
